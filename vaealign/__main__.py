from vaealign.cli.main import main

main()
