import Commands
import Console
import Platform

let code = Program.main(arguments: Array(CommandLine.arguments.dropFirst()), shell: Shell.run)
// Every file is closed and nothing is buffered by now; the usual exit would only spend time on OpenSSL's clean-up.
CurrentProcess.exitImmediately(code: code)
