from cdmwatch.main import main

main()
