"""What lets one database take hundreds of votes a second. The package is also an SQLite ENGINE."""
