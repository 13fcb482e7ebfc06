<!-- DroidUp X02, lower body, 32 kg, from the figures of third-party models. Sources: docs/credits.md. -->
<mujoco model="x02">
  <compiler angle="radian"/>
  <default>
    <joint axis="0 -1 0" armature="0.01" damping="0.1" frictionloss="0.1"/>
    <geom contype="1" conaffinity="0" condim="1" rgba="0.72 0.74 0.78 1"/>
    <default class="foot">
      <geom type="box" size="0.115 0.039 0.005" pos="0.02 0 -0.087" condim="3" priority="1" friction="1" rgba="0.1 0.1 0.1 1"/>
    </default>
  </default>
  <!-- Bit 1 of contype meets the ground. Bits 2 and 4 are the left and the right leg, which meet each other. -->
  <worldbody>
    <body name="pelvis_link" pos="0 0 0.85">
      <freejoint name="root"/>
      <inertial mass="18.915" pos="-0.000781 -1.6e-05 0.320098" fullinertia="0.69772 0.54205 0.2876 6e-05 -0.004876 -3.5e-05"/>
      <geom name="torso" type="box" size="0.129 0.152 0.223" pos="-0.004 0 0.311"/>
      <geom name="head" size="0.1" pos="0.017 0 0.65"/>
      <geom name="waist" type="cylinder" size="0.08 0.05" pos="0 0 0.04" contype="0"/>
      <site name="imu"/>
      <body name="L_hip_yaw_link">
        <inertial mass="0.841" pos="-0.000562 0.019831 0.008851" fullinertia="0.0017523 0.00059335 0.0017383 3.788e-05 4.18e-06 -0.00014762"/>
        <joint name="L_hip_yaw" axis="0 0 1" range="-0.7854 0.7854"/>
        <body name="L_hip_roll_link" pos="-0.0095 0.1 0">
          <inertial mass="2.667" pos="-0.032473 0.000179 -0.072648" fullinertia="0.0079704 0.010862 0.0075418 -1.767e-05 0.0017103 -1.804e-05"/>
          <joint name="L_hip_roll" axis="1 0 0" range="-0.349 0.524"/>
          <geom name="L_hip" type="box" size="0.084 0.064 0.1" pos="-0.024 0 -0.06"/>
          <body name="L_hip_pitch_link" pos="0.0085 -0.001 -0.11">
            <inertial mass="1.664" pos="0.003829 0 -0.185484" fullinertia="0.014437 0.014844 0.0031574 0 -0.00089513 0"/>
            <joint name="L_hip_pitch" range="-0.526 2.4434"/>
            <geom name="L_thigh" contype="3" conaffinity="4" type="capsule" size="0.06" fromto="0 0 -0.03 0 0 -0.32"/>
            <body name="L_knee_pitch_link" pos="0 0 -0.35">
              <inertial mass="1.125" pos="0.001403 0 -0.15876" fullinertia="0.0098589 0.0099986 0.0010238 0 0.00035856 0"/>
              <joint name="L_knee_pitch" range="-2.3561 0"/>
              <geom name="L_shank" contype="3" conaffinity="4" type="capsule" size="0.047" fromto="0 0 -0.013 0 0 -0.322"/>
              <body name="L_ankle_pitch_link" pos="0 0 -0.35">
                <inertial mass="0.556154" pos="0.039399 -0.000237 -0.078414" fullinertia="0.00055 0.00215 0.0026 0 -8.98e-06 0"/>
                <joint name="L_ankle_pitch" range="-1.2217 1.2217"/>
                <geom name="L_foot" contype="3" conaffinity="4" class="foot"/>
                <geom name="L_heel" type="capsule" size="0.018" fromto="0 0 0 0 0 -0.066" contype="0"/>
                <site name="l_foot" pos="0 0 -0.087"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="R_hip_yaw_link">
        <inertial mass="0.219202" pos="-0.001164 -0.040449 0" fullinertia="0.00059824 0.00015751 0.00055536 -1.52e-05 0 0"/>
        <joint name="R_hip_yaw" axis="0 0 -1" range="-0.7854 0.7854"/>
        <body name="R_hip_roll_link" pos="-0.0095 -0.1 0">
          <inertial mass="2.667" pos="-0.032473 0.000179 -0.072648" fullinertia="0.0079704 0.010862 0.0075418 -1.767e-05 0.0017103 -1.804e-05"/>
          <joint name="R_hip_roll" axis="-1 0 0" range="-0.349 0.524"/>
          <geom name="R_hip" type="box" size="0.084 0.064 0.1" pos="-0.024 0 -0.06"/>
          <body name="R_hip_pitch_link" pos="0.0085 -0.001 -0.11">
            <inertial mass="1.664" pos="0.003829 0 -0.185484" fullinertia="0.014437 0.014844 0.0031574 0 -0.00089513 0"/>
            <joint name="R_hip_pitch" range="-0.526 2.4434"/>
            <geom name="R_thigh" contype="5" conaffinity="2" type="capsule" size="0.06" fromto="0 0 -0.03 0 0 -0.32"/>
            <body name="R_knee_pitch_link" pos="0 0 -0.35">
              <inertial mass="1.125" pos="0.001403 0 -0.15876" fullinertia="0.0098589 0.0099986 0.0010238 0 0.00035856 0"/>
              <joint name="R_knee_pitch" range="-2.3561 0"/>
              <geom name="R_shank" contype="5" conaffinity="2" type="capsule" size="0.047" fromto="0 0 -0.013 0 0 -0.322"/>
              <body name="R_ankle_pitch_link" pos="0 0 -0.35">
                <inertial mass="0.556161" pos="0.0394 0.000237 -0.078414" fullinertia="0.00055 0.00215 0.0026 0 -8.98e-06 0"/>
                <joint name="R_ankle_pitch" range="-1.2217 1.2217"/>
                <geom name="R_foot" contype="5" conaffinity="2" class="foot"/>
                <geom name="R_heel" type="capsule" size="0.018" fromto="0 0 0 0 0 -0.066" contype="0"/>
                <site name="r_foot" pos="0 0 -0.087"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="L_hip_yaw" joint="L_hip_yaw" ctrlrange="-30 30"/>
    <motor name="L_hip_roll" joint="L_hip_roll" ctrlrange="-45 45"/>
    <motor name="L_hip_pitch" joint="L_hip_pitch" ctrlrange="-45 45"/>
    <motor name="L_knee_pitch" joint="L_knee_pitch" ctrlrange="-60 60"/>
    <motor name="L_ankle_pitch" joint="L_ankle_pitch" ctrlrange="-30 30"/>
    <motor name="R_hip_yaw" joint="R_hip_yaw" ctrlrange="-30 30"/>
    <motor name="R_hip_roll" joint="R_hip_roll" ctrlrange="-45 45"/>
    <motor name="R_hip_pitch" joint="R_hip_pitch" ctrlrange="-45 45"/>
    <motor name="R_knee_pitch" joint="R_knee_pitch" ctrlrange="-60 60"/>
    <motor name="R_ankle_pitch" joint="R_ankle_pitch" ctrlrange="-30 30"/>
  </actuator>
</mujoco>
