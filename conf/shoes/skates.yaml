# A boot on a blade, which slips as easily sideways as along its length.
mass: 0.35
friction: 0.25
parts:
  - {shape: box, size: [0.14, 0.06, 0.025], position: [0, 0, -0.01]}
  - {shape: box, size: [0.2, 0.006, 0.035], position: [0, 0, -0.045]}
