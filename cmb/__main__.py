from cmb.cli import main

main()
