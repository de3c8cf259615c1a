"""Rows as `datasets` wants them: its features, its Arrow files and its streams."""
