from nitjury.cli import main

main(prog_name="nitjury")
