from patternstream.cli import main

main()
