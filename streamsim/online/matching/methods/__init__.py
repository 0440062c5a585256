"""The built-in match methods, each registered in `template.METHODS`."""
