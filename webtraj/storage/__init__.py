"""Finds a dataset's files, and reads rows and screenshots out of them where they lie."""
