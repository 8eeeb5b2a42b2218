"""An ExternalLoads file for the built-in arm, in the working folder."""

from pathlib import Path

import brachia as br


def write_loads(point_frame):
    """10 N downwards, 0.2 m along the forearm."""
    names = [f"hand_{kind}{axis}" for kind in "vp" for axis in "xyz"]
    br.Table([0, 2], names, [[0, -10, 0, 0, -0.2, 0]] * 2).write("push.sto")
    Path("loads.xml").write_text(
        '<OpenSimDocument Version="40000"><ExternalLoads><objects><ExternalForce name="push">'
        "<applied_to_body>r_ulna_radius_hand</applied_to_body>"
        "<force_expressed_in_body>ground</force_expressed_in_body>"
        f"<point_expressed_in_body>{point_frame}</point_expressed_in_body>"
        "<force_identifier>hand_v</force_identifier><point_identifier>hand_p</point_identifier>"
        "</ExternalForce></objects><datafile>push.sto</datafile></ExternalLoads></OpenSimDocument>"
    )
