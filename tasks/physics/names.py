"""USD takes only identifiers as names, and Isaac Lab reads names as patterns. An MJCF's may be any text."""

import re
import zlib
from xml.etree import ElementTree

# The attributes by which one element of an MJCF names another.
REFERENCES = ("joint", "joint1", "joint2", "body", "body1", "body2", "geom1", "geom2")


def scene_name(name: str) -> str:
    """What a joint or a body of the robot's YAML is called in the scene."""
    if name.isascii() and name.isidentifier():
        return name
    return f"_{re.sub('[^A-Za-z0-9]', '_', name)}_{zlib.crc32(name.encode()):08x}"


def with_scene_names(mjcf: str) -> str:
    root = ElementTree.fromstring(mjcf)
    for section in (*root.iter("worldbody"), *root.iter("contact"), *root.iter("equality"), *root.iter("tendon")):
        for element in section.iter():
            element.attrib |= {key: scene_name(value) for key, value in element.items() if key in REFERENCES}
            if element.tag in ("body", "joint", "geom") and "name" in element.attrib:
                element.set("name", scene_name(element.attrib["name"]))
    return ElementTree.tostring(root, encoding="unicode")
