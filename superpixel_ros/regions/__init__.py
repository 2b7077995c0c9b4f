"""What is done to any label image: walking its runs, summing, connecting and merging regions."""
