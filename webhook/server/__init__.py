"""The HTTPS server: Flask, gunicorn, its workers and what they share."""
