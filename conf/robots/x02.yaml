name: x02
mjcf: x02.xml
base: pelvis_link
height: 0.8467
period: 0.01
joints:
  L_hip_yaw: {group: hip, home: 0, kp: 100, kd: 2, effort: 30, speed: 10, mirror: R_hip_yaw}
  L_hip_roll: {group: hip, home: 0, kp: 100, kd: 2, effort: 45, speed: 15, mirror: R_hip_roll}
  L_hip_pitch: {group: hip, home: 0.4, kp: 100, kd: 2, effort: 45, speed: 15, mirror: R_hip_pitch}
  L_knee_pitch: {group: knee, home: -0.8, kp: 100, kd: 2, effort: 60, speed: 20, mirror: R_knee_pitch}
  L_ankle_pitch: {group: ankle, home: 0.4, kp: 30, kd: 1, effort: 30, speed: 10, mirror: R_ankle_pitch}
  R_hip_yaw: {group: hip, home: 0, kp: 100, kd: 2, effort: 30, speed: 10, mirror: L_hip_yaw}
  R_hip_roll: {group: hip, home: 0, kp: 100, kd: 2, effort: 45, speed: 15, mirror: L_hip_roll}
  R_hip_pitch: {group: hip, home: 0.4, kp: 100, kd: 2, effort: 45, speed: 15, mirror: L_hip_pitch}
  R_knee_pitch: {group: knee, home: -0.8, kp: 100, kd: 2, effort: 60, speed: 20, mirror: L_knee_pitch}
  R_ankle_pitch: {group: ankle, home: 0.4, kp: 30, kd: 1, effort: 30, speed: 10, mirror: L_ankle_pitch}
feet:
  - {body: L_ankle_pitch_link, geoms: [L_foot], point: [0.02, 0, -0.087], radius: 0.005, phase: 0}
  - {body: R_ankle_pitch_link, geoms: [R_foot], point: [0.02, 0, -0.087], radius: 0.005, phase: 0.5}
terrain: rough
rs: x02-rs
plant: tendon
protocols: [tracking, running, no_cruise, shove, stairs, stairs_15cm, obstacle, slope]
