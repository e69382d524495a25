"""Tests a release with real container engines and a real kubelet, in a qemu guest."""
