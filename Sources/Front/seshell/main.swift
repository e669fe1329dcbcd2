import Commands
import Console
import Glibc

// Every file is closed and nothing is buffered by now; `exit` would only spend time on OpenSSL's clean-up.
_exit(Program.main(arguments: Array(CommandLine.arguments.dropFirst()), shell: Shell.run))
