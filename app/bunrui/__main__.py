from bunrui.cli import main

main()
