"""Every setting, declared once: each module here holds one group, and all share one flat namespace."""
