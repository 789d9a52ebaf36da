"""One HTML page that works offline. The user's text reaches it only through Jinja's escaping."""
