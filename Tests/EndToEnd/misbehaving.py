"""A card that misbehaves: a relay between vpcd and `virtual serve` that a test's rule can interfere with."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import pcscd
from harness import Seshell

# Given a command and the means to pass one to the well-behaved card, a rule gives the answer. Both are hex.
Card = Callable[[str], str]
Rule = Callable[[str, Card], str]


def send(link: socket.socket, body: bytes) -> None:
    link.sendall(len(body).to_bytes(2, "big") + body)


def receive(link: socket.socket) -> bytes:
    def read(count: int) -> bytes:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        data = link.recv(count, socket.MSG_WAITALL)
        if len(data) < count:
            raise ConnectionError
        return data

    return read(int.from_bytes(read(2), "big"))


class Relay:
    def __init__(self, reader: socket.socket, card: socket.socket) -> None:
        self.reader, self.card = reader, card
        self.rule: Rule = lambda command, card: card(command)
        self.commands: list[str] = []

    def misbehave(self, rule: Rule) -> None:
        """Takes a new rule, and starts the list of commands afresh."""
        self.rule, self.commands = rule, []

    def answer(self, prefix: str, answer: str) -> None:
        """Commands that start with `prefix` never reach the card."""
        self.misbehave(lambda command, card: answer if command.startswith(prefix) else card(command))

    def rewrite(self, prefix: str, change: Callable[[str], str]) -> None:
        """Such commands reach the card, which keeps its MAC chain, and get a changed answer."""
        self.misbehave(
            lambda command, card: change(card(command)) if command.startswith(prefix) else card(command)
        )

    def sent(self, prefix: str) -> list[str]:
        return [command for command in self.commands if command.startswith(prefix)]

    def forward(self, command: str) -> str:
        send(self.card, bytes.fromhex(command))
        return receive(self.card).hex().upper()

    def run(self) -> None:
        with suppress(OSError):
            while True:
                message = receive(self.reader)
                if len(message) > 1:
                    self.commands.append(message.hex().upper())
                    send(self.reader, bytes.fromhex(self.rule(self.commands[-1], self.forward)))
                    continue
                send(self.card, message)
                if message == b"\x04":
                    send(self.reader, receive(self.card))
        with suppress(OSError):
            self.reader.shutdown(socket.SHUT_RDWR)


@contextmanager
def misbehaving_card(host: Seshell, *create: str) -> Iterator[Relay]:
    """A new virtual card in the first reader. A rule that raises ConnectionError pulls it out."""
    host.run("virtual", "create", "relayed", *create)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        host.start(
            "virtual", "serve", "relayed", "--vpcd", f"127.0.0.1:{listener.getsockname()[1]}"
        ) as server,
    ):
        try:
            listener.settimeout(20)
            card = listener.accept()[0]
            host.run("readers")
            with card, socket.create_connection(("127.0.0.1", pcscd.FIRST_PORT)) as reader:
                relay = Relay(reader, card)
                threading.Thread(target=relay.run, daemon=True).start()
                pcscd.wait_until(lambda: pcscd.holds_card(host))
                yield relay
                with suppress(OSError):
                    reader.shutdown(socket.SHUT_RDWR)
        finally:
            server.kill()
