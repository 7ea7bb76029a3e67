"""One module for each group of pages, with its templates in the folder of the same name."""
