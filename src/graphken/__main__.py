from graphken.cli import main

main()
