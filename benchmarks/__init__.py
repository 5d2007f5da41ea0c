"""Speed, measured beside the alternatives. Run `make bench` on an idle machine."""
