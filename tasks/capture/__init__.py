"""A step or an update, recorded once and then replayed without its Python."""
