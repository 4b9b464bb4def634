from memsift.cli.main import main

main()
