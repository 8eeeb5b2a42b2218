"""Small model files, written out by hand as people and older versions of OpenSim write them."""

import brachia as br

BODY = '<Body name="{}"><mass>1</mass><inertia>0.1 0.1 0.1 0 0 0</inertia></Body>'


def objects(kind, *members):
    return f"<{kind}Set><objects>{''.join(members)}</objects></{kind}Set>"


def joint(name="elbow", parent="/ground", child="/bodyset/ulna", kind="Pin", inside=None):
    coordinate = f'<coordinates><Coordinate name="{name}_q"/></coordinates>'
    return (
        f'<{kind}Joint name="{name}"><socket_parent_frame>{parent}</socket_parent_frame>'
        f"<socket_child_frame>{child}</socket_child_frame>"
        f"{coordinate if inside is None else inside}</{kind}Joint>"
    )


def path(wrap=""):
    points = (
        f'<PathPoint name="p{x}"><socket_parent_frame>{frame}</socket_parent_frame>'
        f"<location>{x} 0.1 0</location></PathPoint>"
        for x, frame in enumerate(("/ground", "/bodyset/ulna"))
    )
    wraps = objects("PathWrap", f"<PathWrap><wrap_object>{wrap}</wrap_object></PathWrap>")
    return f"<GeometryPath>{objects('PathPoint', *points)}{wraps if wrap else ''}</GeometryPath>"


def muscle(name="biceps", inside="", kind="Thelen2003Muscle", wrap=""):
    return f'<{kind} name="{name}">{path(wrap)}{inside}</{kind}>'


ULNA = objects("Body", BODY.format("ulna"))
PENDULUM = ULNA + objects("Joint", joint())


def document(inside, version=40000):
    return f'<OpenSimDocument Version="{version}">{inside}</OpenSimDocument>'


def model_file(folder, inside, version=40000):
    file = folder / "model.osim"
    file.write_text(document(f'<Model name="sample">{inside}</Model>', version))
    return file


def loaded(folder, inside, version=40000):
    return br.load_model(model_file(folder, inside, version))


def _old_point(kind, body, inside=""):
    return (
        f'<{kind} name="{kind}"><body>{body}</body><location>0.1 0.05 0</location>{inside}</{kind}>'
    )


def old_model(reverse="false"):
    """The inside of a model of version 3, with every layout that version 4 changed."""
    spline = "<NaturalCubicSpline><x>-1 0 1</x><y>0.1 0.2 0.25</y></NaturalCubicSpline>"
    moving = "".join(
        f"<{axis}_location>{spline}</{axis}_location><{axis}_coordinate>q</{axis}_coordinate>"
        for axis in "xyz"
    )
    points = objects(
        "PathPoint",
        _old_point("PathPoint", "ground"),
        _old_point("ConditionalPathPoint", "ulna", "<coordinate>q</coordinate><range>0 1</range>"),
        _old_point("MovingPathPoint", "ulna", moving),
    )
    link = """<body_1>ground</body_1><body_2>ulna</body_2>
        <location_body_1>0.1 0.2 0.3</location_body_1>
        <orientation_body_2>0.3 0.2 0.1</orientation_body_2>"""
    coordinate = '<Coordinate name="q"><default_value>0.4</default_value></Coordinate>'
    mesh = """<DisplayGeometry><geometry_file>ulna.vtp</geometry_file>
        <transform>0 0 1 0.1 0 0</transform></DisplayGeometry>"""
    ulna = f"""<Body name="ulna"><mass>1</mass><inertia_xx>0.123456789</inertia_xx>
        <inertia_yy>0.1</inertia_yy><inertia_zz>0.1</inertia_zz><inertia_xz>0.01</inertia_xz>
        <Joint><PinJoint name="elbow"><parent_body>ground</parent_body>
            <location_in_parent>0.123456789 0.2 0</location_in_parent>
            <orientation>0.1 0.2 0.3</orientation><reverse>{reverse}</reverse>
            {objects("Coordinate", coordinate)}
        </PinJoint></Joint>
        <VisibleObject><scale_factors>2 2 2</scale_factors>
            {objects("Geometry", mesh)}
        </VisibleObject></Body>"""
    off = "<isDisabled>true</isDisabled>"
    return (
        objects("Body", '<Body name="ground"><mass>0</mass><Joint/></Body>', ulna)
        + objects(
            "Constraint",
            f'<WeldConstraint name="glue">{off}{link}</WeldConstraint>',
            f'<PointConstraint name="tie">{off}{link}</PointConstraint>',
        )
        + objects(
            "Force",
            f"""<Thelen2003Muscle name="biceps"><min_control>0</min_control>
                <pennation_angle>0.2</pennation_angle><GeometryPath>{points}</GeometryPath>
            </Thelen2003Muscle>""",
            f'<BushingForce name="bushing"><isDisabled>false</isDisabled>{link}</BushingForce>',
            '<PrescribedForce name="push"><body>ulna</body></PrescribedForce>',
            "<PointToPointSpring><body1>ground</body1><body2>ulna</body2></PointToPointSpring>",
        )
        + objects("Marker", _old_point("Marker", "ulna"))
        + objects(
            "ContactGeometry",
            "<ContactSphere><body_name>ulna</body_name><radius>0.1</radius></ContactSphere>",
        )
    )
