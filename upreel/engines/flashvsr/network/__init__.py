"""FlashVSR's layers."""
