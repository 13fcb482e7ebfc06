"""The RS model, and the plain-MuJoCo replay of joint logs that it is fitted and scored with."""
