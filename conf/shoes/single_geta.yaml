# A board on one tooth.
mass: 0.35
friction: 0.8
parts:
  - {shape: box, size: [0.2, 0.08, 0.015], position: [0, 0, -0.01]}
  - {shape: box, size: [0.02, 0.08, 0.05], position: [0, 0, -0.06]}
