import Commands
import Console
import Glibc

exit(Program.main(arguments: Array(CommandLine.arguments.dropFirst()), shell: Shell.run))
