"""One module for each page. A page sends messages and fills a template."""
