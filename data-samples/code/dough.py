"""Scales a recipe for bread to any weight of flour."""

SHARES = {"water": 0.7, "salt": 0.02, "yeast": 0.005}


def weights_for(flour):
    return {name: round(flour * share) for name, share in SHARES.items()}
