<!-- Unitree Go2, from the figures of Unitree's published models. Sources: docs/credits.md. -->
<mujoco model="go2">
  <compiler angle="radian"/>
  <default>
    <joint axis="0 1 0" armature="0.01"/>
    <geom contype="1" conaffinity="0" condim="1" rgba="0.72 0.74 0.78 1"/>
    <default class="foot">
      <geom size="0.022" pos="0 0 -0.213" condim="3" priority="1" friction="0.6" solimp="0.9 0.95 0.023" rgba="0.1 0.1 0.1 1"/>
    </default>
  </default>
  <worldbody>
    <body name="base" pos="0 0 0.295">
      <freejoint name="root"/>
      <inertial mass="6.921" pos="0.021112 0 -0.005366" fullinertia="0.02448 0.098077 0.107 0.00012166 0.0014848 -3.12e-05"/>
      <geom name="trunk" type="box" size="0.1881 0.04675 0.057"/>
      <geom name="head" type="cylinder" size="0.05 0.045" pos="0.285 0 0.01"/>
      <geom name="chin" size="0.047" pos="0.293 0 -0.06"/>
      <site name="imu" pos="-0.02557 0 0.04232"/>
      <body name="FL_hip" pos="0.1934 0.0465 0">
        <inertial mass="0.678" pos="-0.0054 0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 -3.01e-06 1.11e-06 -1.42e-06"/>
        <joint name="FL_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <geom name="FL_hip" type="cylinder" size="0.046 0.02" pos="0 0.08 0" zaxis="0 1 0"/>
        <body name="FL_thigh" pos="0 0.0955 0">
          <inertial mass="1.152" pos="-0.00374 -0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 8.72e-05 -0.000289 0.000808"/>
          <joint name="FL_thigh_joint" range="-1.5708 3.4907"/>
          <geom name="FL_thigh" type="box" size="0.017 0.01225 0.1065" pos="0 0 -0.1065"/>
          <body name="FL_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 -0.000622 -0.141417" fullinertia="0.0014635 0.00149 5.3269e-05 2.2e-07 5.97e-06 1.225e-05"/>
            <joint name="FL_calf_joint" range="-2.7227 -0.83776" armature="0.02"/>
            <geom name="FL_calf_upper" type="cylinder" size="0.013 0.06" pos="0.01 0 -0.06" euler="0 -0.2 0"/>
            <geom name="FL_calf_lower" type="cylinder" size="0.011 0.0325" pos="0.02 0 -0.148" euler="0 0.05 0"/>
            <geom name="FL_foot" class="foot"/>
            <site name="FL_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
      <body name="FR_hip" pos="0.1934 -0.0465 0">
        <inertial mass="0.678" pos="-0.0054 -0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 3.01e-06 1.11e-06 1.42e-06"/>
        <joint name="FR_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <geom name="FR_hip" type="cylinder" size="0.046 0.02" pos="0 -0.08 0" zaxis="0 1 0"/>
        <body name="FR_thigh" pos="0 -0.0955 0">
          <inertial mass="1.152" pos="-0.00374 0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 -8.72e-05 -0.000289 -0.000808"/>
          <joint name="FR_thigh_joint" range="-1.5708 3.4907"/>
          <geom name="FR_thigh" type="box" size="0.017 0.01225 0.1065" pos="0 0 -0.1065"/>
          <body name="FR_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 0.000622 -0.141417" fullinertia="0.0014635 0.00149 5.3269e-05 -2.2e-07 5.97e-06 -1.225e-05"/>
            <joint name="FR_calf_joint" range="-2.7227 -0.83776" armature="0.02"/>
            <geom name="FR_calf_upper" type="cylinder" size="0.013 0.06" pos="0.01 0 -0.06" euler="0 -0.2 0"/>
            <geom name="FR_calf_lower" type="cylinder" size="0.011 0.0325" pos="0.02 0 -0.148" euler="0 0.05 0"/>
            <geom name="FR_foot" class="foot"/>
            <site name="FR_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
      <body name="RL_hip" pos="-0.1934 0.0465 0">
        <inertial mass="0.678" pos="0.0054 0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 3.01e-06 -1.11e-06 -1.42e-06"/>
        <joint name="RL_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <geom name="RL_hip" type="cylinder" size="0.046 0.02" pos="0 0.08 0" zaxis="0 1 0"/>
        <body name="RL_thigh" pos="0 0.0955 0">
          <inertial mass="1.152" pos="-0.00374 -0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 8.72e-05 -0.000289 0.000808"/>
          <joint name="RL_thigh_joint" range="-0.5236 4.5379"/>
          <geom name="RL_thigh" type="box" size="0.017 0.01225 0.1065" pos="0 0 -0.1065"/>
          <body name="RL_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 -0.000622 -0.141417" fullinertia="0.0014635 0.00149 5.3269e-05 2.2e-07 5.97e-06 1.225e-05"/>
            <joint name="RL_calf_joint" range="-2.7227 -0.83776" armature="0.02"/>
            <geom name="RL_calf_upper" type="cylinder" size="0.013 0.06" pos="0.01 0 -0.06" euler="0 -0.2 0"/>
            <geom name="RL_calf_lower" type="cylinder" size="0.011 0.0325" pos="0.02 0 -0.148" euler="0 0.05 0"/>
            <geom name="RL_foot" class="foot"/>
            <site name="RL_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
      <body name="RR_hip" pos="-0.1934 -0.0465 0">
        <inertial mass="0.678" pos="0.0054 -0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 -3.01e-06 -1.11e-06 1.42e-06"/>
        <joint name="RR_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <geom name="RR_hip" type="cylinder" size="0.046 0.02" pos="0 -0.08 0" zaxis="0 1 0"/>
        <body name="RR_thigh" pos="0 -0.0955 0">
          <inertial mass="1.152" pos="-0.00374 0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 -8.72e-05 -0.000289 -0.000808"/>
          <joint name="RR_thigh_joint" range="-0.5236 4.5379"/>
          <geom name="RR_thigh" type="box" size="0.017 0.01225 0.1065" pos="0 0 -0.1065"/>
          <body name="RR_calf" pos="0 0 -0.213">
            <inertial mass="0.241352" pos="0.006296 0.000622 -0.141417" fullinertia="0.0014635 0.00149 5.3269e-05 -2.2e-07 5.97e-06 -1.225e-05"/>
            <joint name="RR_calf_joint" range="-2.7227 -0.83776" armature="0.02"/>
            <geom name="RR_calf_upper" type="cylinder" size="0.013 0.06" pos="0.01 0 -0.06" euler="0 -0.2 0"/>
            <geom name="RR_calf_lower" type="cylinder" size="0.011 0.0325" pos="0.02 0 -0.148" euler="0 0.05 0"/>
            <geom name="RR_foot" class="foot"/>
            <site name="RR_foot" pos="0 0 -0.213"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="FL_hip" joint="FL_hip_joint" ctrlrange="-23.5 23.5"/>
    <motor name="FL_thigh" joint="FL_thigh_joint" ctrlrange="-23.5 23.5"/>
    <motor name="FL_calf" joint="FL_calf_joint" ctrlrange="-45 45"/>
    <motor name="FR_hip" joint="FR_hip_joint" ctrlrange="-23.5 23.5"/>
    <motor name="FR_thigh" joint="FR_thigh_joint" ctrlrange="-23.5 23.5"/>
    <motor name="FR_calf" joint="FR_calf_joint" ctrlrange="-45 45"/>
    <motor name="RL_hip" joint="RL_hip_joint" ctrlrange="-23.5 23.5"/>
    <motor name="RL_thigh" joint="RL_thigh_joint" ctrlrange="-23.5 23.5"/>
    <motor name="RL_calf" joint="RL_calf_joint" ctrlrange="-45 45"/>
    <motor name="RR_hip" joint="RR_hip_joint" ctrlrange="-23.5 23.5"/>
    <motor name="RR_thigh" joint="RR_thigh_joint" ctrlrange="-23.5 23.5"/>
    <motor name="RR_calf" joint="RR_calf_joint" ctrlrange="-45 45"/>
  </actuator>
</mujoco>
