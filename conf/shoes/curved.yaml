# A rocker sole.
mass: 0.35
friction: 0.8
parts:
  - {shape: ellipsoid, size: [0.24, 0.08, 0.08], position: [0, 0, -0.03]}
