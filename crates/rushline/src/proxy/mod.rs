//! The reverse proxy: the library's guards around a client for the origin.
