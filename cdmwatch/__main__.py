from cdmwatch.cli.main import main

main()
