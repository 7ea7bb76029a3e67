from fondaco.cli import main

main()
