# A person's shoe, with the foot where the ankle would be.
mass: 0.35
friction: 0.8
parts:
  - {shape: box, size: [0.27, 0.08, 0.03], position: [0.07, 0, -0.01]}
