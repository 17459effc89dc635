"""The browser demo. `app` needs the `demo` extra."""
