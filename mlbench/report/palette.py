"""The one palette of the HTML page and the figures: Paul Tol's colour-blind-safe "muted" scheme, and grey."""

PALETTE = (
    "#332288",  # indigo
    "#CC6677",  # rose
    "#117733",  # green
    "#DDCC77",  # sand
    "#88CCEE",  # cyan
    "#882255",  # wine
    "#44AA99",  # teal
    "#999933",  # olive
    "#AA4499",  # purple
    "#777777",  # grey
)


def colour(i: int) -> str:
    """The colour of the i-th class or model. Past ten they repeat, so name or mark each one too."""
    return PALETTE[i % len(PALETTE)]
