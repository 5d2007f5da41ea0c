"""What planning measured of each shot's faults, from which its repairs are built."""
