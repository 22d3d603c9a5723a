"""What lets one database take hundreds of votes a second, with an ENGINE for each kind."""
