"""The site: settings, URLs, the command line and the workflows that span apps."""
