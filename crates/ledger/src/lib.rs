//! Seat decisions.
