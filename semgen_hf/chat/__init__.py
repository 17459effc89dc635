"""Chat models, in this process or on a server, as judges and writers."""
