"""Files on local disks, shares and object stores, and the store of segments."""
