from sketchsearch.cli.main import main

main()
