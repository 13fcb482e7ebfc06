# How makers number their motors. new-robot takes the first whose `model` matches the start of the model's name, and
# that has all of its driven joints. null is a slot with no motor.
Unitree's quadrupeds:
  model: (go[12]|a1|b[12]|aliengo)(_|$)
  motors: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint, FL_calf_joint,
           RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint, RL_calf_joint]
Unitree's G1:
  model: g1(_|$)
  motors: [left_hip_pitch_joint, left_hip_roll_joint, left_hip_yaw_joint, left_knee_joint, left_ankle_pitch_joint, left_ankle_roll_joint,
           right_hip_pitch_joint, right_hip_roll_joint, right_hip_yaw_joint, right_knee_joint, right_ankle_pitch_joint, right_ankle_roll_joint,
           waist_yaw_joint, waist_roll_joint, waist_pitch_joint,
           left_shoulder_pitch_joint, left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint,
           left_wrist_roll_joint, left_wrist_pitch_joint, left_wrist_yaw_joint,
           right_shoulder_pitch_joint, right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint,
           right_wrist_roll_joint, right_wrist_pitch_joint, right_wrist_yaw_joint]
Unitree's H1:
  model: h1(_description|_with_hand)?$
  motors: [right_hip_roll_joint, right_hip_pitch_joint, right_knee_joint, left_hip_roll_joint, left_hip_pitch_joint, left_knee_joint,
           torso_joint, left_hip_yaw_joint, right_hip_yaw_joint, null, left_ankle_joint, right_ankle_joint,
           right_shoulder_pitch_joint, right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint,
           left_shoulder_pitch_joint, left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint]
