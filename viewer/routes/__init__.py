"""What the pages' JavaScript asks the server for, one group of routes to a module."""
