"""What every page shares: who may see what, admin building blocks and charts."""
