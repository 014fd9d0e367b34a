from appjudge.cli.main import main

main()
