from localbench.cli.main import main

main()
